"""A Faust app that keeps no state of its own."""

import faust


class TablelessApp(faust.App):
    async def on_first_start(self) -> None:
        """Faust would make a folder for tables in the working directory, and fail where it may not write."""
