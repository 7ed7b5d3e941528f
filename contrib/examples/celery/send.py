from celery import chord
from ported import announce
from words.tasks import count, report

lines = ["The sea is calm tonight", "The tide is full, the moon lies fair"]
total = chord(count.s(line) for line in lines)(report.s()).get(timeout=60)
print(announce.dispatch(total).result(timeout=60))
