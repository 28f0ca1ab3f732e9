"""Models, strategies and indexes compared on the same items. `running.py` has the steps in order."""
