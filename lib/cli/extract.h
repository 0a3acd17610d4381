/* show --cubin, --ptx and --compiler-log. */
#ifndef VK_CLI_EXTRACT_H
#define VK_CLI_EXTRACT_H

#include "cli/cli.h"

/* Writes those parts of a build that the flags ask for. Sets *to_stdout if one of them went there.
 */
int vk_extract(struct vk_builder *builder, const struct vk_args *args,
               const struct vk_definition *definition, const struct vk_entry *build,
               bool *to_stdout);

#endif
