"""Builds ONNX policies from NumPy weights, without torch."""
