"""Signed notes, checkpoints and proof files in the C2SP formats. Bytes in, bytes out."""
