"""Records, messages, errors and reuse keys: what all the other packages share.

Imports no other package of Scoreyard."""
