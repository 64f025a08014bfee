import json
from pathlib import Path

from support import needs, paraphrases, tagged_sentences


def test_from_pairs_to_a_fuzzy_search(gramlet):
    Path("pairs.txt").write_text("".join(f"{a}|||{b}\n" for a, b in paraphrases()), "utf-8")
    Path("shop.csv").write_text("id,name\n1,large auto\n2,tiny hound\n3,Zanzibar Coffee\n")
    line = "train paraphrase pairs.txt -o p --valid pairs.txt --dim 64 --subwords 2-4"
    printed = "".join(gramlet(line, terminal=True))
    assert "valid P@1 1.0000\nsaved p" in printed
    assert len(json.loads(gramlet("embed p --json", stdin="a car\n"))["vector"]) == 64
    search = "similar p --among shop.csv --text-column name -k 1"
    assert gramlet(search, "big car").startswith("large auto\t")
    lines = gramlet(search, stdin="small dog\n\nzansibar cofee\n").splitlines()
    assert [line.split("\t")[0] for line in lines] == ["tiny hound", "", "Zanzibar Coffee"]
    assert "2-4" in gramlet("info p")
    assert "without --among FILE" in gramlet("similar p car", fails=True)
    assert "minus does not apply" in gramlet(search, "a", "--minus", "b", fails=True)
    assert "cannot be saved as .vec" in gramlet("train paraphrase pairs.txt -o p.vec", fails=True)


def test_any_model_that_embeds_can_search(gramlet):
    Path("list.txt").write_text("iron copper\napple banana\n")
    assert gramlet("similar model melon --among list.txt").startswith("apple banana\t")


@needs("torch")
def test_from_conllu_to_tags(gramlet):
    lines = [
        f"{number}\t{word}\t_\t{tag}" + "\t_" * 6
        for sentence in tagged_sentences()
        for number, (word, tag) in enumerate(sentence, 1)
    ]
    Path("a.conllu").write_text("\n".join(lines))
    train = "train tagger a.conllu -o t --dim 16 --hidden-units 16 --learning-rate 0.02 --threads 1"
    assert "valid accuracy 1.0000" in gramlet(train, "--valid", "a.conllu", terminal=True)[0]
    assert gramlet("predict t", stdin="the can bbbize\n\n") == "the/DET can/NOUN bbbize/VERB\n\n"
    answer = json.loads(gramlet("predict t --json", stdin="the can bbbize"))
    assert answer == {"tokens": ["the", "can", "bbbize"], "tags": ["DET", "NOUN", "VERB"]}
    assert json.loads(gramlet("evaluate t a.conllu --json"))["accuracy"] == 1
    assert "tag PROPN" in gramlet("evaluate t a.conllu")
    assert "line 1: the word has no xpos tag" in gramlet(train, "--tag-column", "xpos", fails=True)


def test_names_are_matched_by_spelling_with_no_model(gramlet):
    Path("names.csv").write_text("id,name\nA1,Acme Widgets\nB2,Zanzibar Coffee\nC3,Acme Widgets\n")
    Path("acme").mkdir()
    lines = gramlet("similar --among names.csv acme widgits -k 2").splitlines()
    assert [line.split("\t")[::2] for line in lines] == [["Acme Widgets", row] for row in "13"]
    assert "by spelling" in gramlet("similar --among names.csv --id-column id -o index.gramlet")
    printed = gramlet("similar index.gramlet -k 1", stdin="zanzibar coffee\n\n")
    assert printed == "Zanzibar Coffee\t1.0000\tB2\n\n"
    answer = json.loads(gramlet("similar index.gramlet cofee -k 1 --json"))
    assert (answer["rows"], answer["ids"]) == ([2], ["B2"])
    for words, message in {
        "missing.gramlet acme --among names.csv": "missing.gramlet",
        "--among names.csv acme -o other.gramlet": "leave out the query",
        "--among names.csv -o matches.csv": "cannot be saved as .csv",
        "--among names.csv acme --id-column sku": "name the right one with --id-column",
        "index.gramlet acme --id-column id": "without --among",
    }.items():
        assert message in gramlet(f"similar {words}", fails=True)
