"""Tree visualizations: SVG, Graphviz DOT and Matplotlib."""
