/* The few fields of XLA's HloProto that tell which op a kernel belongs to. */
#ifndef BASE_HLO_TAGS_H
#define BASE_HLO_TAGS_H

#include "base/wire.h"

/* From XLA's HloProto down to an instruction's OpMetadata. */
#define PROTO_MODULE WIRE_TAG(1, WIRE_BYTES)
#define MODULE_COMPUTATION WIRE_TAG(3, WIRE_BYTES)
#define COMPUTATION_INSTRUCTION WIRE_TAG(2, WIRE_BYTES)
#define INSTRUCTION_NAME WIRE_TAG(1, WIRE_BYTES)
#define INSTRUCTION_METADATA WIRE_TAG(7, WIRE_BYTES)
#define INSTRUCTION_ID WIRE_TAG(35, WIRE_VARINT)
#define METADATA_OP_NAME WIRE_TAG(2, WIRE_BYTES)
#define METADATA_TWIN_NAME WIRE_TAG(12, WIRE_BYTES)
/* And to the order in which instructions run. */
#define MODULE_SCHEDULE WIRE_TAG(7, WIRE_BYTES)
#define SCHEDULE_ENTRY WIRE_TAG(1, WIRE_BYTES)
#define SEQUENCE_IDS WIRE_TAG(1, WIRE_BYTES)

#endif
