// The prose of each MDX file named on stdin, as JSON, by MDX's own parser.
import { readFileSync } from "node:fs";
import remarkDirective from "remark-directive";
import remarkFrontmatter from "remark-frontmatter";
import remarkGfm from "remark-gfm";
import remarkMdx from "remark-mdx";
import remarkParse from "remark-parse";
import { unified } from "unified";

const parser = unified().use([remarkParse, remarkFrontmatter, remarkGfm, remarkDirective, remarkMdx]);
const INLINE = new Set(["emphasis", "strong", "delete", "link", "linkReference"]);

function prose(node) {
  if (node.type === "text") return node.value;
  if (node.alt) return `\n${node.alt}\n`;
  if (node.type === "link" && node.url === node.children[0]?.value) return "\n";
  const inner = (node.children ?? []).map(prose).join("");
  return INLINE.has(node.type) ? inner : `\n${inner}\n`;
}

// Docusaurus allows the comments of HTML, which MDX itself does not.
const read = (path) => readFileSync(path, "utf8").replace(/<!--.*?-->/gs, "");
const paths = readFileSync(0, "utf8").split("\n").filter(Boolean);
console.log(JSON.stringify(paths.map((path) => prose(parser.parse(read(path))))));
