"""PHP: parsing, names, the class index and the partial evaluator. Knows nothing of Laravel."""
