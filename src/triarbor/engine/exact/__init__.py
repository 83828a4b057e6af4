"""Growing trees on the exact values of the features: single trees and forests."""
