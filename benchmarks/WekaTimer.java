import java.io.BufferedReader;
import java.io.FileReader;
import weka.classifiers.Classifier;
import weka.classifiers.trees.J48;
import weka.core.Instances;

/**
 * Times Weka's buildClassifier with System.nanoTime, since Weka's own report has a resolution of 10 ms.
 *
 * Usage: WekaTimer CLASS_NAME TRAIN_ARFF TEST_ARFF
 * Prints the minimum seconds, the leaf count (0 if unknown) and the test accuracy.
 */
public class WekaTimer {
    // Builds are repeated for this long, so that the minimum is that of JIT-compiled code.
    private static final double MIN_TOTAL_SECONDS = 1.5;

    public static void main(String[] arguments) throws Exception {
        Instances trainingSet = readInstances(arguments[1]);
        Instances testSet = readInstances(arguments[2]);
        Classifier classifier;
        double minSeconds = Double.POSITIVE_INFINITY;
        double totalSeconds = 0;
        do {
            classifier = Classifier.forName(arguments[0], new String[0]);
            long startTime = System.nanoTime();
            classifier.buildClassifier(trainingSet);
            double seconds = (System.nanoTime() - startTime) / 1e9;
            minSeconds = Math.min(minSeconds, seconds);
            totalSeconds += seconds;
        } while (totalSeconds < MIN_TOTAL_SECONDS);

        int leafCount = classifier instanceof J48 ? (int) ((J48) classifier).measureNumLeaves() : 0;
        System.out.println(minSeconds + " " + leafCount + " " + computeAccuracy(classifier, testSet));
    }

    private static Instances readInstances(String path) throws Exception {
        try (BufferedReader reader = new BufferedReader(new FileReader(path))) {
            Instances instances = new Instances(reader);
            instances.setClassIndex(instances.numAttributes() - 1);
            return instances;
        }
    }

    /** A row for which the classifier has no prediction counts as an error. */
    private static double computeAccuracy(Classifier classifier, Instances testSet) throws Exception {
        int correctCount = 0;
        for (int index = 0; index < testSet.numInstances(); index++) {
            if (classifier.classifyInstance(testSet.instance(index)) == testSet.instance(index).classValue()) {
                correctCount++;
            }
        }
        return (double) correctCount / testSet.numInstances();
    }
}
