"""Stores secrets encrypted."""
