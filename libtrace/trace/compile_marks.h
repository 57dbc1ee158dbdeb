/* The events by which readers pass on what PyTorch's compiler says of its work. */
#ifndef TRACE_COMPILE_MARKS_H
#define TRACE_COMPILE_MARKS_H

/* The category of PyTorch's own spans, each of which is a phase. */
#define PHASE_CATEGORY "dynamo_timed"
/* An argument of a phase that was still running when its log ended. */
#define PHASE_UNFINISHED "unfinished"
/* The argument that holds an id such as "0/1", of phases and remarks alike. */
#define COMPILE_ID_KEY "compile_id"

/* The category of instants that state a remark about one compile. They have these names. */
#define REMARK_CATEGORY "dynamo_fact"
#define REMARK_SOURCE "source"
#define REMARK_RECOMPILE "recompile"
#define REMARK_GRAPH_BREAK "graph_break"
#define REMARK_CACHE_HIT "cache_hit"
#define REMARK_CACHE_MISS "cache_miss"
#define REMARK_COMPILED "compiled"
#define REMARK_SKIPPED "skipped"
#define REMARK_FAILED "failed"
/* The argument that holds its place, its reason or the cache's name. */
#define REMARK_DETAIL "detail"

#endif
