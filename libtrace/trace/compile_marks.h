/* The events by which readers pass on what PyTorch's compiler says of its work. */
#ifndef TRACE_COMPILE_MARKS_H
#define TRACE_COMPILE_MARKS_H

/* The category of PyTorch's own spans, each of which is a phase. */
#define PHASE_CATEGORY "dynamo_timed"
/* An argument of a phase that was still running when its log ended. */
#define PHASE_UNFINISHED "unfinished"
/* The argument that holds an id such as "0/1", of phases and facts alike. */
#define COMPILE_ID "compile_id"

/* The category of instants that state a fact about one compile. They have these names. */
#define FACT_CATEGORY "dynamo_fact"
#define FACT_SOURCE "source"
#define FACT_RECOMPILE "recompile"
#define FACT_GRAPH_BREAK "graph_break"
#define FACT_CACHE_HIT "cache_hit"
#define FACT_CACHE_MISS "cache_miss"
#define FACT_COMPILED "compiled"
#define FACT_SKIPPED "skipped"
#define FACT_FAILED "failed"
/* The argument that holds its place, its reason or the cache's name. */
#define FACT_DETAIL "detail"

#endif
