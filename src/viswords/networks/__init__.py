"""Pretrained networks, built from their published weights and run by ONNX Runtime."""
