"""The starts and the weighted loops behind the three estimators."""
