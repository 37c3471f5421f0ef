"""Speed measurements of uttt-zero, with OpenSpiel as the baseline."""
