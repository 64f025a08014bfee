import datetime
import decimal
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from shard_support import records, write_shard
from stored_models import FOLDER
from support import examples, in_fasttext, needs

import gramlet
from gramlet import InputError, annotate
from gramlet.engine.answers import Ranking
from gramlet.pipeline import pieces


class Lengths:
    """The least that embeds."""

    dim = 2

    def embed(self, texts, *, threads=None):
        return np.array([[len(text), 0.5] for text in texts.strings()], np.float32).reshape(-1, 2)


@pytest.mark.parametrize("name", ["a.jsonl", *(f"a.jsonl.{x}" for x in ("gz", "bz2", "xz", "zst"))])
def test_fields_are_what_each_model_says_of_each_text(models, model, name, monkeypatch):
    monkeypatch.setattr(pieces, "MOST_RECORDS", 7)
    texts, scorer = write_shard(name), gramlet.load(models["ppl"])
    summary = annotate(name, "out", {**models, "vector": Lengths()})
    assert (summary.shards, summary.records, summary.written) == (1, 50, 50)
    assert records(f"out/{name}") == [
        {
            "id": number,
            "text": text,
            "topic": model.predict(text)[0][0],
            "topic_probability": pytest.approx(model.predict(text)[0][1]),
            "ppl": pytest.approx(scorer.perplexity(text)),
            "vector": [len(text), 0.5],
        }
        for number, text in enumerate(texts)
    ]


@needs("fasttext")
@pytest.mark.parametrize("loss", ["softmax", "hierarchical"])
def test_a_fasttext_file_gives_its_own_scores_even_for_unknown_words(loss):
    texts, labels = examples()
    gramlet.Classifier.train(texts, labels=labels, preset="fasttext", loss=loss).save("a.bin")
    texts = [*texts[:5], "", "未知", "unheard of"]
    Path("a.txt").write_text("\n".join(texts), "utf-8")
    annotate("a.txt", "out", {"x": "a.bin"})
    code = "f = fasttext.load_model('a.bin').f; result = "
    code += "[f.predict(t + '\\n', 1, 0, 'strict') for t in texts]"
    assert [[r["x_probability"], f"__label__{r['x']}"] for r in records("out/a.txt")] == [
        [pytest.approx(probability, abs=1e-4), label]
        for ((probability, label),) in in_fasttext(code, texts=texts)
    ]


def test_other_fields_keep_their_bytes(models):
    body = (
        r'{ "n":1.10, "big":123456789012345678901234567890,"x":NaN, "Page": {"body":"\u0061pple"} '
    )
    Path("a.jsonl").write_bytes(f"\ufeff\r\n{body}}} \r\n\n{body}}}".encode())
    annotate("a.jsonl", "out", models, text_column="page.body")
    written = Path("out/a.jsonl").read_text().splitlines()
    assert [line.partition(',"topic_')[0] for line in written] == 2 * [body + ',"topic":"fruit"']


def test_lines_of_text_become_records(models):
    Path("a.txt").write_bytes('a "pêche"\\n\n\ncopper\tzinc'.encode("utf-16"))
    annotate("a.txt", "out", {"topic": models["topic"], "v": Lengths()}, encoding="utf-16")
    found = records("out/a.txt")
    assert [record["text"] for record in found] == ['a "pêche"\\n', "", "copper\tzinc"]
    assert [record["v"][0] for record in found] == [11, 0, 11]
    assert [found[0]["topic"], found[2]["topic"]] == ["fruit", "metal"]


@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl.gz", "a.txt"])
def test_a_shard_with_no_records_gives_a_valid_empty_one(models, name):
    if name == "a.parquet":
        pq.write_table(pa.table({"text": pa.array([], pa.string())}), name)
    else:
        write_shard(name, 0)
    assert annotate(name, "out", models).records == 0
    assert len((pq.read_table if name == "a.parquet" else records)(f"out/{name}")) == 0


@pytest.mark.parametrize("path", sorted(FOLDER.glob("version-1/*.gramlet")), ids=lambda p: p.stem)
def test_any_kind_of_model_copes_when_a_rule_leaves_it_no_records(models, path):
    write_shard("a.jsonl", 3)
    both = {"ppl": models["ppl"], "other": path}
    if path.stem in ("tagger", "phrases", "phrases-linked", "text-index", "spelling-index"):
        with pytest.raises(InputError, match="can neither label, score nor embed"):
            annotate("a.jsonl", "out", both)
    else:
        assert annotate("a.jsonl", "out", both, keep="ppl<0").dropped == 3


@pytest.mark.parametrize("int96", [False, True])
def test_parquet_keeps_its_types_and_metadata(models, model, int96):
    texts, labels = examples(40)
    texts[3] = None
    source = pa.table(
        {
            "small": pa.array(range(40), pa.uint8()),
            "page": [{"body": text, "n": 1} for text in texts],
            "kind": pa.array(labels).dictionary_encode(),
            "price": [decimal.Decimal("1.50")] * 40,
            "when": pa.array([datetime.datetime(2020, 1, 2)] * 40, pa.timestamp("ms")),
            "tags": pa.array([[("a", 1)]] * 40, pa.map_(pa.string(), pa.int32())),
            "view": pa.array(labels, pa.string_view()),
        },
        metadata={"origin": "crawl", "org.apache.spark.sql.parquet.row.metadata": "{}"},
    )
    options = {"compression": "zstd", "use_deprecated_int96_timestamps": int96}
    pq.write_table(source, "a.parquet", row_group_size=9, **options)
    wanted = [i for i, text in enumerate(texts) if model.predict(text or "")[0][0] != "sport"]
    everything = {**models, "vector": Lengths()}
    annotate("a.parquet", "out", everything, text_column="page.body", drop="topic=sport")

    before, after = pq.read_table("a.parquet"), pq.read_table("out/a.parquet")
    assert after.select(before.column_names).schema == before.schema
    assert after.select(before.column_names).to_pylist() == [before.to_pylist()[i] for i in wanted]
    assert after.schema.metadata == {b"origin": b"crawl"}
    assert after["topic"].to_pylist() == [model.predict(texts[i] or "")[0][0] for i in wanted]
    assert after["vector"].to_pylist() == [[len(texts[i] or ""), 0.5] for i in wanted]
    column = pq.ParquetFile("out/a.parquet").metadata.row_group(0).column(5)
    assert (column.compression, column.physical_type) == ("ZSTD", "INT96" if int96 else "INT64")


@pytest.mark.parametrize(
    ("rules", "stays"),
    [
        ({"keep": "topic=fruit, __label__metal"}, lambda r, _: r["topic"] != "sport"),
        ({"keep": "topic=metal:0.1"}, lambda _, chances: chances["metal"] >= 0.1),
        ({"drop": "topic=metal:0.6"}, lambda _, chances: chances["metal"] < 0.6),
        ({"keep": "topic_probability>=0.9"}, lambda r, _: r["topic_probability"] >= 0.9),
        (
            {"keep": ["ppl < 40", "ppl>12"], "drop": "topic=fruit"},
            lambda r, _: 12 < r["ppl"] < 40 and r["topic"] != "fruit",
        ),
    ],
)
def test_rules_choose_among_the_same_records(models, model, rules, stays):
    Path("a.txt").write_text("\n".join([*examples(60)[0], "zinc apple", "judo iron"]), "utf-8")
    annotate("a.txt", "all", models)
    summary = annotate("a.txt", "some", models, **rules)
    wanted = [r for r in records("all/a.txt") if stays(r, dict(model.predict(r["text"], k=-1)))]
    assert records("some/a.txt") == wanted
    assert 0 < summary.written == len(wanted) == 62 - summary.dropped < 62


def test_a_threshold_finds_a_label_far_down_the_ranking():
    class Even:
        labels = tuple(f"a:{number}" for number in range(100))

        threshold = 0.0

        def _rank(self, texts, k, threshold, threads):
            order = np.tile(np.arange(k), (texts.size, 1))
            return Ranking(order, np.full(order.shape, 0.01), np.ones(texts.size, bool))

    write_shard("a.jsonl")
    assert annotate("a.jsonl", "out", {"x": Even()}, keep="x=a:99:0.01").written == 50
    assert annotate("a.jsonl", "out", {"x": Even()}, keep="x=a:99").written == 0


MALFORMED = {
    b'{"text": "cut': "not valid JSON",
    b"[1, 2]": "not an object",
    b'{"body": "a"}': "no field 'text', only 'body'",
    b'{"text": 5}': "not a string",
    b'{"text": "a", "b": "caf\xe9"}': "bytes e9 are not utf-8",
}


@pytest.mark.parametrize(("line", "reason"), MALFORMED.items())
def test_a_malformed_record_stops_the_job_and_leaves_no_output(models, line, reason):
    Path("a.jsonl").write_bytes(b'{"text": "apple"}\n\n' + line)
    with pytest.raises(InputError, match=f"^a.jsonl, line 3: .*{reason}"):
        annotate("a.jsonl", "out", models)
    assert [path for path in Path("out").rglob("*") if path.is_file()] == []


def test_rejects_are_counted_and_kept_whole_across_runs(models):
    Path("a.jsonl").write_bytes(b"".join(line + b'\n{"text": null}\n' for line in MALFORMED))
    for skipped in (0, 1):
        summary = annotate("a.jsonl", "out", models, rejects="bad.jsonl")
        assert (summary.skipped, summary.written, summary.rejected) == (skipped, 5, 5)
        bad = [json.loads(line) for line in Path("bad.jsonl").read_text("utf-8").splitlines()]
        assert [each["line"] for each in bad] == [1, 3, 5, 7, 9]
        assert [each["record"].encode(errors="surrogateescape") for each in bad] == list(MALFORMED)
    with pytest.raises(InputError, match="line 1"):
        annotate("a.jsonl", "out", models)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": "topic=fish"}, "no label 'fish'"),
        ({"keep": "lang=en"}, "'lang' is not among"),
        ({"keep": "topic>0.5"}, "holds a label"),
        ({"drop": "ppl=3"}, "holds a number"),
        ({"keep": "ppl<low"}, "not a number"),
        ({"keep": "topic=fruit:65"}, "at most 1"),
        ({"keep": "fruit"}, "write NAME=LABEL"),
        ({"keep": ["topic=fruit", "topic=metal"]}, "list the labels in one rule"),
        ({"shard": "4/4"}, "from 0 to N-1"),
        ({"normalize": "lang=ccnet"}, "no model named 'lang'"),
        ({"normalize": "nfc"}, "must be one of ccnet"),
        ({"sentencepiece": "a.jsonl"}, "not a SentencePiece model"),
        ({"sheet": "March"}, "sheet.*not read as a workbook"),
        ({"format": "parquet"}, "not a whole Parquet file"),
        ({"rejects": "a.jsonl"}, "would overwrite the input"),
        ({"rejects": "out/a.jsonl"}, "would overwrite the output"),
    ],
)
def test_bad_settings_are_refused(models, options, message):
    write_shard("a.jsonl")
    with pytest.raises(InputError, match=message):
        annotate("a.jsonl", "out", models, **options)


@pytest.mark.parametrize("name", ["a.gz", "a.jsonl.gzip", "a.txt"])
def test_json_under_another_name_is_not_taken_for_text(models, name):
    texts = write_shard("a.jsonl.gz")
    path = Path("a.jsonl.gz").rename(name)
    with pytest.raises(InputError, match="give --format jsonl or --format text"):
        annotate(path, "out", models)
    annotate(path, "out", models, format="jsonl")
    assert [record["text"] for record in records(f"out/{name}")] == texts


@pytest.mark.parametrize("name", ["a.jsonl", "a.txt", "a.parquet"])
def test_a_text_too_long_for_memory_is_rejected_alone(name):
    class Small(Lengths):
        most = 1000

        def embed(self, texts, *, threads=None):
            if np.diff(texts.offsets).max(initial=0) > self.most:
                raise MemoryError
            return super().embed(texts)

    texts = ["a", "b" * 300_000, "cc"]
    Path("a.txt").write_text("\n".join(texts))
    Path("a.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in texts))
    pq.write_table(pa.table({"text": texts}), "a.parquet")
    with pytest.raises(InputError, match=r" 2: .* 300,000 bytes.*--rejects"):
        annotate(name, "out", {"v": Small()})
    assert annotate(name, "out", {"v": Small()}, rejects="bad.jsonl").rejected == 1
    path = f"out/{name}"
    written = pq.read_table(path).to_pylist() if name == "a.parquet" else records(path)
    assert written == [{"text": "a", "v": [1, 0.5]}, {"text": "cc", "v": [2, 0.5]}]
    Small.most = 1  # Memory that is short for any text is no fault of the records.
    with pytest.raises(MemoryError):
        annotate(name, "out", {"v": Small()}, rejects="bad.jsonl")


@pytest.mark.parametrize("name", ["a.txt", "a.parquet"])
def test_short_texts_with_wide_vectors_come_in_small_pieces(name):
    sizes = []

    class Wide:
        dim = 4096

        def embed(self, texts, *, threads=None):
            sizes.append(texts.size)
            return np.zeros((texts.size, self.dim), np.float32)

    Path("a.txt").write_text("a\n" * 200)
    pq.write_table(pa.table({"text": ["a"] * 200}), "a.parquet")
    assert annotate(name, "out", {"v": Wide()}).written == sum(sizes) == 200
    assert max(sizes) <= 128


def test_no_field_is_written_twice(models):
    write_shard("a.jsonl")
    pq.write_table(pa.table({"text": ["a"], "id": [1]}), "a.parquet")
    for name in ("a.jsonl", "a.parquet"):
        with pytest.raises(InputError, match="already a field 'id'"):
            annotate(name, "out", {"id": models["ppl"]}, rejects="bad")
    with pytest.raises(InputError, match="two models would write the field 'a_probability'"):
        annotate("a.jsonl", "out", {"a": models["topic"], "a_probability": models["ppl"]})
