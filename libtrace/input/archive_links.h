/* Members of an archive that are links to other members. */
#ifndef INPUT_ARCHIVE_LINKS_H
#define INPUT_ARCHIVE_LINKS_H

#include "input/listing.h"
#include "input/unpacker.h"

/* The name, from the archive's root, of what a link leads to. NULL if memory is short. */
const char *archive_link_target(const struct member *link, struct arena *arena);
/* Drops the links that lead to a listed member. Names begin at `name_at` in the paths. */
int archive_drop_links(struct listing *listing, size_t name_at, struct error *error);

#endif
