"""Tables as people have them, with columns of text and missing values."""

import warnings

import numpy as np
from harness import CommandTest

TABLE = "id,date,size,price\nC1,2024-01-31,1.5,NA\nC2,2024-02-01,,4\n"


class Tables(CommandTest):
    def loaded(self, text, keywords=""):
        (self.folder / "a.csv").write_text(text)
        self.job(f"save('a.npy', load('a.csv', {keywords}))")
        return np.load(self.folder / "a.npy")

    def assert_equal(self, got, wanted):
        np.testing.assert_array_equal(got, np.array(wanted), strict=True)

    def test_the_usual_marks_of_a_missing_value_are_nan_on_request(self):
        marks = ["NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", r"\N", '"NA"', " NA "]
        text = "a,b\n" + "".join(f"{mark},2\n" for mark in marks)
        self.assert_equal(self.loaded(text, "allow_na=True"), [[np.nan, 2]] * len(marks))
        message = self.job("load('a.csv')", status=2).stderr
        self.assertIn("a.csv:2:1: 'NA' in column 1 is not a number; allow_na=True", message)

    def test_a_first_row_of_missing_values_is_no_header(self):
        self.assert_equal(self.loaded("NA,NA\n1,2\n", "allow_na=True"), [[np.nan, np.nan], [1, 2]])

    def test_na_among_names_is_a_name(self):
        self.assert_equal(self.loaded("EU,NA\n1,2\n"), [[1.0, 2.0]])
        self.assert_equal(self.loaded("EU,NA\n1,2\n", "columns=['NA']"), [[2.0]])

    def test_a_missing_integer_is_refused(self):
        (self.folder / "a.csv").write_text("a,b\n1,NA\n")
        message = self.job("load('a.csv', dtype='int32', allow_na=True)", status=2).stderr
        self.assertIn("a.csv:2:3: 'NA' in column 2 is a missing value, and int32 has no", message)

    def test_inspect_tells_the_columns_of_numbers_from_those_of_text(self):
        (self.folder / "a.csv").write_text(TABLE)
        lines = self.tegula("inspect", "a.csv").stdout.splitlines()
        self.assertIn("columns: size, price", lines)
        self.assertIn("columns of text, which columns= must leave out: id, date", lines)

    def test_inspect_numbers_the_columns_of_text_where_there_is_no_header(self):
        (self.folder / "a.csv").write_text("1,x,2\n3,y,4\n")
        self.assertIn("must leave out: 1\n", self.tegula("inspect", "a.csv").stdout)

    def test_statistics_pass_over_missing_values_as_numpys_do(self):
        x = np.random.default_rng(1).normal(size=(7, 5)) + 100
        x[::2, 1] = x[:, 2] = x[1:, 3] = np.nan
        x[0, 4], x[1, 4] = np.inf, -np.inf
        calls = [f"nan{name}(x, axis=0)" for name in ("sum", "mean", "var", "std", "max", "min")]
        calls += ["nanstd(x, axis=0, correction=1)", "nan_to_num(x, nan=-1)"]
        for dtype in ("float64", "float32"):
            np.save(self.folder / "x.npy", x.astype(dtype))
            saves = [f"save('{i}.npy', {call})" for i, call in enumerate(calls)]
            self.job("\n".join(["x = load('x.npy')", *saves]), "--tile", 2)
            for i, call in enumerate(calls):
                with self.subTest(call, dtype=dtype), warnings.catch_warnings(action="ignore"):
                    wanted = eval(f"np.{call}", {"np": np, "x": x.astype(dtype)})
                    got = np.load(self.folder / f"{i}.npy")
                    slack = 1000 * np.finfo(dtype).eps
                    np.testing.assert_allclose(got, wanted, rtol=slack, strict=True)

    def test_missing_values_and_equal_ones_have_no_gradient(self):
        self.job(
            "x = track(array([[1, 5, nan], [nan, 5, nan], [3, 5, nan]]))\n"
            "save('a.npy', grad(nansum(nanstd(x, axis=0)), x))"
        )
        self.assert_equal(np.load(self.folder / "a.npy"), [[-0.5, 0, 0], [0, 0, 0], [0.5, 0, 0]])

    def test_a_name_of_numpys_is_answered_with_what_serves_here(self):
        self.assertIn("no function 'dot'; write a @ b", self.job("dot(1, 2)", status=2).stderr)
