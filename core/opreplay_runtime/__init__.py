"""The bottom layer: values, packs, errors, and the native programs with the messages that they speak."""
