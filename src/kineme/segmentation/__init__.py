"""The estimators that cut recordings into units and activities."""
