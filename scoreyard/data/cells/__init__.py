"""What the file formats share: header detection, cell values and .xlsx markup.

May import `layouts` and `sources`."""
