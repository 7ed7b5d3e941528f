"""A task outside any module named tasks or jobs."""

from shop.library import task


@task
def greet():
    return "hello"
