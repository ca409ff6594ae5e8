"""Getting documents to the site: through a spool on disk, so that none is lost."""
