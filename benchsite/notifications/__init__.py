"""Telling people about alerts, through an outbox with retries."""
