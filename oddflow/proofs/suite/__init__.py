"""The test proof: the tests pass as they are now, and the tests as they stood when the work began pass too."""
