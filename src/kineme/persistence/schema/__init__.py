"""What a model file holds. Its keys are the format, whatever the classes and fields are called."""
