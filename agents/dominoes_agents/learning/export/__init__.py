"""Exports a trained agent as an ONNX model."""
