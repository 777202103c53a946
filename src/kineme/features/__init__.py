"""From the channels of a recording to the numbers that the models see, and back."""
