"""A small table with dates, categories, numbers and a missing value, in each notation and file format."""

import bz2
import datetime as dt
import gzip
import json
import lzma

import openpyxl
import pandas as pd
import pyreadstat
import xlwt


def make_row(row_index):
    day = dt.date(2024, 1, 3) + dt.timedelta(days=row_index * 5)
    city = ["北京", "Oslo, Norway", "Lima"][row_index % 3]
    markup = row_index * 37 % 500
    price = None if row_index == 4 else 900.25 + markup
    sold = "yes" if row_index > 14 or markup > 300 else "no"
    return day, city, price, sold


HEADER = ["day", "城市", "price", "sold"]
ROWS = [make_row(row_index) for row_index in range(24)]
FRAME = pd.DataFrame(ROWS, columns=HEADER)


def format_csv(separator=",", date_format="%Y-%m-%d", format_price=str, missing_marker="", padding=""):
    rows = [HEADER]
    for day, city, price, sold in ROWS:
        price_text = missing_marker if price is None else format_price(price)
        rows.append([day.strftime(date_format), city, price_text, sold])
    lines = []
    for row in rows:
        cells = [f'"{cell}"' if separator in cell else padding + cell + padding for cell in row]
        lines.append(separator.join(cells) + "\n")
    return "".join(lines)


CLEAN_CSV = format_csv()
# The summary of the feature columns that `triarbor fit` prints.
SUMMARY_PATTERN = "day +date, 2024-01-03 to 2024-04-27\n.*3 categories\n.*900.25 to 1381.25, 1 missing"


def format_european_number(value):
    """Return 1234.5 as "1.234,5"."""
    return f"{value:,}".translate(str.maketrans(".,", ",."))


def write_workbook(path, rows=ROWS, has_cover_sheet=False):
    workbook = openpyxl.Workbook()
    sheet = workbook.create_sheet("Sales") if has_cover_sheet else workbook.active
    for row in (["Sales in 2024"], [], HEADER, *rows):
        sheet.append(row)
    workbook.save(path)


def write_arff(path):
    header = (
        "% sales\n"
        "@RELATION sales\n"
        "@attribute day date 'yyyy-MM-dd'\n"
        "@attribute '城市' {北京, 'Oslo, Norway', Lima}\n"
        "@attribute price REAL\n"
        "@attribute sold {yes,no}\n"
        "\n"
        "@data\n"
    )
    lines = (f'{day}, "{city}",{price or "?"},{sold} % a comment\n' for day, city, price, sold in ROWS)
    path.write_text(header + "".join(lines), "utf-8")


def write_parquet_with_index(path):
    """Write a categorical target, and an index that pandas stores as a column."""
    reversed_index = FRAME.index[::-1].tolist()
    FRAME.set_axis(reversed_index).astype({"sold": "category"}).to_parquet(path)


def write_json_lines(path):
    path.write_text("\n".join(json.dumps(row, default=str) for row in FRAME.to_dict("records")))


def write_old_workbook(path):
    workbook = xlwt.Workbook("utf-8")
    sheet = workbook.add_sheet("Sales")
    for row_index, row in enumerate([HEADER, *ROWS]):
        for column_index, value in enumerate(row):
            number_format = "yyyy-mm-dd" if isinstance(value, dt.date) else "General"
            sheet.write(row_index, column_index, value, xlwt.easyxf(num_format_str=number_format))
    workbook.save(path)


WRITER_BY_FILE_NAME = {
    "a.csv.gz": lambda path: path.write_bytes(gzip.compress(CLEAN_CSV.encode())),
    "a.tsv.bz2": lambda path: path.write_bytes(bz2.compress(format_csv("\t").encode())),
    "A.CSV.XZ": lambda path: path.write_bytes(lzma.compress(CLEAN_CSV.encode())),
    "a.zip": lambda path: FRAME.to_csv(path, index=False),
    "a.parquet": write_parquet_with_index,
    "text.parquet": lambda path: FRAME.astype(str).to_parquet(path),
    "a.xlsx": write_workbook,
    "a.xls": write_old_workbook,
    "a.ods": lambda path: FRAME.to_excel(path, index=False),
    "a.sav": lambda path: pyreadstat.write_sav(FRAME, path),
    "a.jsonl": write_json_lines,
    "a.arff": write_arff,
}
