#!/bin/sh
# Prints C source for a list of embedded files, as lib/source/embedded.h declares it.
# Usage: embed.sh SYMBOL FILE...   A file is named by its base name, under valkern/ if it lies there.
# +NAME is an empty file of that name.
set -eu
symbol=$1
shift
echo '#include "source/embedded.h"'
index=0
for file; do
    index=$((index + 1))
    echo "static const unsigned char ${symbol}_${index}[] = {"
    case $file in +*) ;; *) od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g' ;; esac
    echo '0};'
done
echo "const struct vk_embedded ${symbol}[] = {"
index=0
for file; do
    index=$((index + 1))
    name=${file##*/}
    case $file in *include/valkern/"$name") name=valkern/$name ;; +*) name=${file#+} ;; esac
    echo "{\"$name\", {(const char *)${symbol}_$index, sizeof ${symbol}_$index - 1}},"
done
echo '{0}};'
sum=$(for file; do
    echo "$file"
    case $file in +*) ;; *) cat "$file" ;; esac
done | cksum)
echo "const char ${symbol}_sum[] = \"$sum\";"
