"""The `coord:` functions that describe the partitions of an `hcat://` input or output."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from rayflow.hive.partitions import Partition
from rayflow.model.errors import InputError
from rayflow.oozie import el


def _pairs(partition: Partition, form: str) -> Iterable[str]:
    return (form.format(*pair) for pair in partition.values.items())


def _filter(partitions: Sequence[Partition], language: str) -> str:
    form = "{}=='{}'" if language.lower() == "pig" else "{}='{}'"
    return " OR ".join(f"({' AND '.join(_pairs(each, form))})" for each in partitions)


def _for_export(partitions: Sequence[Partition], kind: str) -> str:
    if kind != "hive-export" or len(partitions) > 1:
        raise InputError("coord:dataInPartitions takes an input of one instance, and the type 'hive-export'")
    return ",".join(_pairs(partitions[0], "{}='{}'"))


def _extreme(choose: Callable[[Iterable[str]], str], partitions: Sequence[Partition], key: str) -> str:
    """Values are compared as text."""
    if key not in partitions[0].values:
        raise InputError(f"the dataset's URI has no partition key '{key}'")
    return choose(each.values[key] for each in partitions)


OF_INPUTS: Mapping[str, tuple[int, Callable[..., str]]] = {
    "coord:databaseIn": (1, lambda partitions: partitions[0].database),
    "coord:tableIn": (1, lambda partitions: partitions[0].table),
    "coord:dataInPartitionFilter": (2, _filter),
    "coord:dataInPartitions": (2, _for_export),
    "coord:dataInPartitionMin": (2, partial(_extreme, min)),
    "coord:dataInPartitionMax": (2, partial(_extreme, max)),
}
"""Each one's number of arguments, and its value for an event's partitions and its second argument."""
OF_OUTPUTS: Mapping[str, tuple[int, Callable[..., str]]] = {
    "coord:databaseOut": OF_INPUTS["coord:databaseIn"],
    "coord:tableOut": OF_INPUTS["coord:tableIn"],
    "coord:dataOutPartitions": (1, lambda partitions: f"'{','.join(_pairs(partitions[0], '{}={}'))}'"),
    "coord:dataOutPartitionValue": (2, lambda partitions, key: partitions[0].values.get(key, "")),
}


def partition_functions(
    inputs: Mapping[str, Sequence[str]], outputs: Mapping[str, Sequence[str]]
) -> el.Functions:
    """`inputs` and `outputs` have each event's URIs, except for an input whose instances are not known."""

    def call(value: Callable[..., str], uris: Mapping[str, Sequence[str]], event: str, *more: str) -> str:
        if event not in uris:
            return f"${{coord:dataIn('{event}')}}"
        # An input has no instance before its dataset's first.
        return value(list(map(Partition.parse, uris[event])), *more) if uris[event] else ""

    return {
        name: el.Function(partial(call, value, uris), (str,) * count)
        for functions, uris in ((OF_INPUTS, inputs), (OF_OUTPUTS, outputs))
        for name, (count, value) in functions.items()
    }
