"""Writes one document of each format into a folder: reports of so many pages, and tables of 200 rows for each page."""

# mypy: disable-error-code="import-not-found, import-untyped"
import csv
import json
import sys
from pathlib import Path

import docx
import xlsxwriter
import xlwt
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow
from odf.text import P
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Paragraph, SimpleDocTemplate


def reports(stem: str, pages: int) -> None:
    sentence = "The tenant pays the rent for unit {} on the first day of each month. "
    paragraphs = [sentence.format(number) * 6 for number in range(pages * 10)]
    Path(f"{stem}.txt").write_text("\n".join(paragraphs))
    Path(f"{stem}.html").write_text("".join(f"<h2>Rent</h2><p>{it}<a href='/more'>More</a></p>" for it in paragraphs))
    style = getSampleStyleSheet()["BodyText"]
    SimpleDocTemplate(f"{stem}.pdf").build([Paragraph(it, style) for it in paragraphs])
    word = docx.Document()
    for paragraph in paragraphs:
        word.add_paragraph(paragraph)
    word.save(f"{stem}.docx")


def tables(stem: str, count: int) -> None:
    head: list[str | float] = ["date", "customer", "category", "amount"]
    rows: list[list[str | float]] = [
        [f"2030-01-{it % 28 + 1:02}", f"Customer {it}", f"kind {it % 7}", it * 1.25] for it in range(count)
    ]
    Path(f"{stem}.json").write_text(json.dumps([dict(zip(head, row, strict=True)) for row in rows]))
    with Path(f"{stem}.csv").open("w") as file:
        csv.writer(file).writerows([head, *rows])
    new, old, ods, table = (
        xlsxwriter.Workbook(f"{stem}.xlsx"),
        xlwt.Workbook(),
        OpenDocumentSpreadsheet(),
        Table(name="data"),
    )
    sheets = [new.add_worksheet("data"), old.add_sheet("data")]
    for number, row in enumerate([head, *rows]):
        line = TableRow(parent=table)
        for column, value in enumerate(row):
            for sheet in sheets:
                sheet.write(number, column, value)
            kind = {"valuetype": "string"} if isinstance(value, str) else {"valuetype": "float", "value": value}
            P(text=str(value), parent=TableCell(parent=line, **kind))
    new.close()
    old.save(f"{stem}.xls")
    ods.spreadsheet.addElement(table)
    ods.save(f"{stem}.ods")


if __name__ == "__main__":
    for size in sys.argv[2:]:
        reports(f"{sys.argv[1]}/{size}", int(size))
        tables(f"{sys.argv[1]}/{size}", int(size) * 200)
