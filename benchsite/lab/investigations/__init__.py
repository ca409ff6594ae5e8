"""Reruns and bisections: when to start one, and which job it needs next."""
