/* A stack tree as HTML with zoom and search, for any page to hold. */
#ifndef WRITE_FLAME_GRAPH_H
#define WRITE_FLAME_GRAPH_H

#include "result/stack_tree.h"

/*
 * Appends one graph: a <div class="flame"> that takes its container's width. The narrowest frames
 * are left out, and the graph says so, where its data would exceed `most_bytes`.
 */
int flame_graph_add(struct buffer *out, const struct mltrace_stack_tree *tree, size_t most_bytes,
		    struct error *error);

/* Appends the <style> and <script> that draw them. A page needs them once, after its last graph. */
void flame_graph_add_assets(struct buffer *out);

#endif
