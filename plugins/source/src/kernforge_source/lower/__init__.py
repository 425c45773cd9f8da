"""Syntax trees to the typed control-flow graphs of `kernforge_source.ir`."""
