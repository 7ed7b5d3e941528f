"""What any worker needs: claims, their leases, and the writing of outcomes in batches."""

from queuety_engine.engine import Engine
from queuety_engine.held_claims import payload_size
from queuety_engine.loop import Loop, Outage

__all__ = ["Engine", "Loop", "Outage", "payload_size"]
