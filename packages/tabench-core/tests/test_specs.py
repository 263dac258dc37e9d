"""Names with factors, such as `msa[decay=0.8]`."""

import numpy as np
import pytest
from tabench import InputError, format_spec
from tabench.specs import parse_spec, split_list


@pytest.mark.parametrize(
    ("spec", "factors"),
    [
        (" m ", {}),
        ("m[]", {}),
        ("m [ a = 0.8 , b=1e-3, ]", {"a": 0.8, "b": 0.001}),
        ("m[a=True,b=none,c=text,d=]", {"a": True, "b": None, "c": "text", "d": ""}),
        ('m[a=[1,[2]],b={"c":1,"d":2}]', {"a": [1, [2]], "b": {"c": 1, "d": 2}}),
        ('m[a="x,]\\"",b=c=d]', {"a": 'x,]"', "b": "c=d"}),
    ],
)
def test_factors_are_json_or_text(spec, factors):
    assert parse_spec(spec) == ("m", factors)


@pytest.mark.parametrize(
    "spec", ["m[a=1", "m[0.8]", "m[a=0,8]", "m[a=1,a=2]", "m[a=1]x", "[a=1]", "m[a=[1]"]
)
def test_a_malformed_spec_is_quoted_with_a_remedy(spec):
    with pytest.raises(InputError) as caught:
        parse_spec(spec)
    assert caught.value.remedy


def test_lists_split_outside_brackets():
    assert split_list('a, b[x=1,y=[2,3]],,c[z="],"],') == ["a", "b[x=1,y=[2,3]]", 'c[z="],"]']
    with pytest.raises(InputError, match="brackets"):
        split_list("a[x=1,b")


def test_any_factors_survive_formatting():
    rng = np.random.default_rng(0)
    pieces = [*'a1.,=[]{}"\\ \né/-', "true", "None", "1e5", "NaN"]
    for _ in range(500):
        text = "".join(rng.choice(pieces, rng.integers(0, 5)))
        factors = {"a": text, "b": [text, None], "c": rng.normal(), "d": False}
        spec = format_spec("m", factors)
        assert split_list(f"{spec},{spec}") == [spec, spec]
        assert parse_spec(spec) == ("m", factors)
