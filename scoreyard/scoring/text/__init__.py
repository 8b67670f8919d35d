"""What the metrics that compare an output with references share: base classes and tokenizers.

May import `extraction`."""
