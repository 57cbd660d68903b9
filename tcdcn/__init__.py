"""From a face to its landmarks: crop geometry and the refiners."""
