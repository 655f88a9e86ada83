"""Foldwise: model selection as a REST service."""
