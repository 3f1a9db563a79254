"""The schema of the messages between Python and the native programs.

The native build turns each `NAME.proto` into `NAME_pb2.py` here, and into `NAME.pb.h` for C++. No message
is a stored format: both sides always come from one build.
"""
