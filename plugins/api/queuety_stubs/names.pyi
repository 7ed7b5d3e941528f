"""The names of `queuety_core` that the bundled plugins supply through `queuety_provides`."""

from queuety_aio.methods import AsyncQueuety as AsyncQueuety
from queuety_calls.ids import JobId as JobId
from queuety_calls.results import JobNotDone as JobNotDone
from queuety_operations.option_types import NON_EMPTY as NON_EMPTY
from queuety_operations.option_types import QUEUE_NAME as QUEUE_NAME
from queuety_operations.option_types import SECONDS as SECONDS
from queuety_operations.output import json_option as json_option
from queuety_operations.output import print_json as print_json
from queuety_operations.output import print_table as print_table
from queuety_search.records import Filters as Filters
from queuety_search.records import GroupInfo as GroupInfo
from queuety_search.records import QueueInfo as QueueInfo
from queuety_search.records import Stats as Stats
from queuety_search.records import WorkerInfo as WorkerInfo
from queuety_search.search import Search as Search
from queuety_search.search import SearchStep as SearchStep
from queuety_streams.reading import Streams as Streams
from queuety_worker.supervisor import Worker as Worker
