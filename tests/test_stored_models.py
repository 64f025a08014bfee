import copy
import json
import warnings
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from stored_models import FOLDER, RECIPES, answers

import gramlet
from gramlet.formats.detect import read_model_file
from gramlet.formats.native import VERSION, write_native
from gramlet.models.registry import CLASSES

STORED = sorted(FOLDER.glob("*/*.gramlet"))
each_model = pytest.mark.parametrize(
    "path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}"
)


def leaves(value, place=()):
    """Yield each plain value in JSON, after the keys that lead to it."""
    if isinstance(value, dict | list | tuple) and value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*place, key))
    else:
        yield place, value


def near(value):
    return pytest.approx(value, rel=1e-3, abs=1e-4) if isinstance(value, float) else value


def test_every_kind_and_recipe_is_stored_in_this_version():
    current = list(FOLDER.glob(f"version-{VERSION}/*.gramlet"))
    assert {path.stem for path in current} == set(RECIPES)
    assert {read_model_file(path).kind for path in current} == set(CLASSES)


@each_model
def test_a_stored_model_answers_as_it_did_and_saves_whole(path, tmp_path):
    expected = json.loads(path.with_suffix(".json").read_text("utf-8"))
    gramlet.load(path).save(tmp_path / "again")
    for model in gramlet.load(path), gramlet.load(tmp_path / "again"):
        found = dict(leaves(answers(model, expected)))
        assert found == {place: near(value) for place, value in leaves(expected)}


def damaged_arrays(file, rng):
    for name, array in file.arrays.items():
        kinds = [array[:-1], array[..., :-1], array[:0], np.concatenate([array, array])]
        if array.size and array.dtype.kind in "iu":
            limits = np.iinfo(array.dtype)
            for value in 0, min(int(array.max()) + 1, limits.max), limits.min, limits.max:
                for at in 0, -1, rng.integers(array.size):
                    kinds.append(array.copy())
                    kinds[-1].flat[at] = value
        yield from (replace(file, arrays={**file.arrays, name: each}) for each in kinds)
        yield replace(file, arrays={key: file.arrays[key] for key in file.arrays.keys() - {name}})


def damaged_fields(file):
    for (*way, last), _ in leaves(file.description) if file.description else ():
        for value in None, -1, 0, 10**12, "x", [[]]:
            holder = description = copy.deepcopy(file.description)
            for key in way:
                holder = holder[key]
            holder[last] = value
            if not any(isinstance(key, int) and key for key in (*way, last)):
                yield replace(file, description=description)


@pytest.mark.damage
@each_model
def test_any_damaged_array_or_field_is_refused_or_harmless(path, tmp_path):
    file, opened, tried = read_model_file(path), 0, 0
    for damaged in *damaged_arrays(file, np.random.default_rng(0)), *damaged_fields(file):
        write_native(damaged, tmp_path / "damaged")
        tried += 1
        with suppress(gramlet.InputError), warnings.catch_warnings(action="ignore"):
            model = gramlet.load(tmp_path / "damaged")
            answers(model), model.info(), repr(model)
            opened += 1
    assert 0 < opened < tried
