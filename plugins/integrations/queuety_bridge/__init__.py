"""What the SQS and RabbitMQ bridges share: turning each message into exactly one job."""

__all__: list[str] = []
