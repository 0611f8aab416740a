"""TTK sheets, tensors from files, and golden outputs. The samples are our own."""

import csv
import io
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opsim_cases.errors import InputError
from opsim_cases.readers import read_cases
from support import tensor

API = [
    "testcase_name|api_name|tensor_view_shapes|tensor_dtypes|attributes|scalar_dtypes|input_data_ranges|"
    "precision_tolerances|absolute_precision|is_enabled|soc_series|tensor_view_strides",
    "plain|aclnnAdd|((2,3),(3,),(2,3))|('float16',)|{'alpha': "
    "1.5}|('float32',)|((-1,1),)|((0.001,0.001),)|0.001|True||",
    "inferred|aclnnSqrt|((4,5))|('bf16')|||(0, None, inf, -0)|||1||",
    "strided|aclnnTanh|((3,4),(3,4))|float|||||||('-Ascend910_93',)|((1,3),None)",
    "list|aclnnForeachMinimumScalarV2|(((2,),(3,)),((2,),(3,)))|('int32',)|{'scalar': 1}|('int32',)||||||",
    "off|aclnnSin|((4,),(4,))|('fp32',)||||||FALSE||",
    "foreign|aclnnNoSuchThing|((4,),)|('fp32',)||||||||",
    "code|aclnnSin|__import__('os').mkdir('ran')|('fp32',)||||||||",
]
KERNEL = [
    "op_name|testcase_name|input_shapes|input_dtypes|output_shapes|output_dtypes|attributes",
    "sqrt_grad|grad|((7,),(7,))|('float32',)|((7,),)|('float32',)|{}",
    "mul|elewise|((5,1),(3,))|('fp16','fp16')|ELEWISE|('fp16',)|",
    "cumsum|scan|((3,9),(1,))|('int32','float32')|((3,9),)|('int32',)|{'axis': "
    "1, 'exclusive': True, 'reverse': 0}",
]
VERDICTS = ["pass"] * 4 + ["skip", "skip", "error"]


def cells(lines):
    return [line.split("|") for line in lines]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def read(path):
    return [case.but(broken=bool(case.broken)) for case, _ in read_cases(path)]


def test_each_row_gets_its_own_verdict(cli, tmp_path):
    (tmp_path / "cases").mkdir()
    (tmp_path / "cases/ttk_api.csv").write_text(as_csv(cells(API)))
    (tmp_path / "cases/kernels.csv").write_text(as_csv(cells(KERNEL)))
    (tmp_path / "cases/prices.csv").write_text("item,price\nnail,1\n")
    rows = cli("run", "cases").rows
    assert [rows[f"ttk_api/{row[0]}"]["verdict"] for row in cells(API)[1:]] == VERDICTS
    assert [rows[f"kernels/{row[1]}"]["verdict"] for row in cells(KERNEL)[1:]] == ["pass"] * 3
    assert "ttk_api.csv, row 8, column tensor_view_shapes" in rows["ttk_api/code"]["message"]
    assert not (tmp_path / "ran").exists()
    assert "TTK close" in rows["ttk_api/plain"]["tolerance"]
    assert rows["ttk_api/strided"]["soc"] == "ascend910b"


@pytest.mark.parametrize(("share", "verdict"), [(0.1, "pass"), (0.001, "fail")])
def test_the_second_number_is_the_share_that_may_fail(cli, tmp_path, share, verdict):
    header = ["api_name", "tensor_view_shapes", "tensor_dtypes", "precision_tolerances", "input_data_ranges"]
    (tmp_path / "t.csv").write_text(
        as_csv([header, ["aclnnSqrt", "((101,),)", "fp32", f"(1e-4, {share})", "(1, 2)"]])
    )
    assert cli("run", "t.csv", "--fault", "drop-tail").rows["t/1"]["verdict"] == verdict


def excel_forms():
    rows = cells(API)
    yield "\ufeff" + as_csv(rows)
    yield as_csv(
        [[cell.replace("0.001", "1,00E-03") if cell == "0.001" else cell for cell in row] for row in rows],
        delimiter=";",
    )
    yield as_csv([["My cases", ""], [], [name.upper() for name in rows[0]], *rows[1:], [""] * 12])
    yield as_csv([[f" {cell} " for cell in row] for row in rows], lineterminator="\r", delimiter="\t")


@pytest.mark.parametrize("text", list(excel_forms()), ids=["bom", "semicolons", "title", "spaces"])
def test_a_csv_as_excel_saves_it_reads_like_a_clean_one(tmp_path, text):
    path = tmp_path / "t.csv"
    path.write_text(as_csv(cells(API)))
    clean = read(path)
    path.write_bytes(text.encode())
    assert read(path) == clean


def test_a_workbook_reads_like_its_csv(tmp_path):
    (tmp_path / "t.csv").write_text(as_csv(cells(API)))
    book = openpyxl.Workbook()
    for row in cells(API):
        book.active.append([{"0.001": 0.001, "True": True, "1": 1, "": None}.get(cell, cell) for cell in row])
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx") == read(tmp_path / "t.csv")


def test_what_cannot_be_read_names_its_cause(cli, tmp_path):
    (tmp_path / "wide.csv").write_text(as_csv(cells(API)), "utf-16")
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bomb:
        bomb.writestr("xl/sharedStrings.xml", bytes(257 << 20))
    for name, cause in (("wide.csv", "UTF-8"), ("bomb.xlsx", "limit of 256 MiB")):
        done = cli("run", name)
        assert (done.code, cause in done.output) == (2, True)


@settings(max_examples=400)
@given(st.sampled_from([API, KERNEL]), st.data())
def test_damaged_sheets_give_cases_or_the_clear_error(tmp_path, lines, data):
    text = as_csv(cells(lines))
    junk = st.sampled_from(
        [*"(),'\"{}:-\n\0", "", "None", "9" * 30, "1e999", "nan", "(" * 300, "()", "True", "1.5"]
    )
    for _ in range(data.draw(st.integers(1, 4))):
        at = data.draw(st.integers(0, len(text)))
        text = text[:at] + data.draw(junk) + text[at + data.draw(st.integers(0, 6)) :]
    (tmp_path / "t.csv").write_text(text)
    try:
        assert all(case.id.startswith("t/") for case, _ in read_cases(tmp_path / "t.csv"))
    except InputError as error:
        assert "t.csv" in str(error)


def test_tensors_and_golden_outputs_come_from_files(cli, case_file, tmp_path):
    values = np.arange(6, dtype=np.float32).reshape(2, 3)
    np.save(tmp_path / "x.npy", values)
    np.sqrt(values).tofile(tmp_path / "right.bin")

    def sqrt(name, golden):
        return {
            "id": name,
            "api": "aclnnSqrt",
            "args": {"self": {"file": "x.npy"}},
            "golden": {"out": golden},
        }

    cases = sqrt("right", tensor("fp32", 2, 3, file="right.bin")), sqrt("wrong", {"file": "x.npy"})
    rows = cli("run", case_file(*cases)).rows
    assert (rows["right"]["verdict"], rows["wrong"]["verdict"]) == ("pass", "fail")
    assert "expected 5" in rows["wrong"]["message"]
    assert "24 bytes" in cli("run", case_file(sqrt("short", tensor("fp32", 7, file="right.bin")))).output


def test_a_pickle_is_never_loaded(cli, case_file, tmp_path):
    np.save(tmp_path / "x.npy", np.array([{}]), allow_pickle=True)
    assert cli("run", case_file({"api": "aclnnSqrt", "args": {"self": {"file": "x.npy"}}})).code == 2
