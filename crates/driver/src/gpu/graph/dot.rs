//! A graph in Graphviz's DOT language.

use machine::transfer::Extent;

use super::{Content, Graph};

impl Graph {
    /// Each graph is a cluster. `detailed` adds the nodes' parameters.
    pub fn dot(&self, detailed: bool) -> String {
        format!("digraph dot {{\n{}}}\n", self.cluster(detailed))
    }

    fn cluster(&self, detailed: bool) -> String {
        let (id, (entries, _)) = (self.handle.id(), self.snapshot());
        let name = |node: u32| format!("\"graph_{id}_node_{node}\"");
        let mut text = format!("subgraph cluster_{id} {{\nlabel=\"graph_{id}\";\n");
        for entry in entries.values() {
            let (title, details) = describe(&entry.content);
            let label = if detailed { format!("{title}\n{details}") } else { title };
            let label = label.trim_end().replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
            text += &format!("{} [shape=box, label=\"{}\\n{label}\"];\n", name(entry.id), entry.id);
            for on in &entry.dependencies {
                text += &format!("{} -> {};\n", name(entries[&on.node].id), name(entry.id));
            }
        }
        text += "}\n";
        text.extend(
            entries.values().flat_map(|entry| entry.content.graphs()).map(|graph| graph.cluster(detailed)),
        );
        text
    }
}

fn describe(content: &Content) -> (String, String) {
    let bytes = |Extent { width, height, depth }| format!("{width} x {height} x {depth} bytes");
    let (title, details) = match content {
        Content::Kernel(call) => {
            let machine::Launch { grid, block, dynamic_shared, kernel, .. } = &*call.launch;
            return (
                format!("KERNEL\n{}", kernel.name()),
                format!("<<<{grid}, {block}, {dynamic_shared}>>>"),
            );
        }
        Content::Child { graph, .. } => {
            return (format!("GRAPH\ngraph_{}", graph.handle.id()), String::new());
        }
        Content::Conditional(node) => {
            let bodies = Vec::from_iter(node.bodies.iter().map(|body| format!("graph_{}", body.handle.id())));
            ("CONDITIONAL", bodies.join(", "))
        }
        Content::Empty => ("EMPTY", String::new()),
        Content::Copy(copy, _) => (
            "MEMCPY",
            format!("{} from {:#x} to {:#x}", bytes(copy.extent), copy.from.address, copy.to.address),
        ),
        Content::Fill(fill) => ("MEMSET", format!("{} at {:#x}", bytes(fill.extent), fill.to.address)),
        Content::Host(function) => ("HOST", format!("{:#x}({:#x})", function.address, function.data)),
        Content::Record(event) => ("EVENT_RECORD", format!("{:#x}", event.handle.raw())),
        Content::Wait(event) => ("EVENT_WAIT", format!("{:#x}", event.handle.raw())),
        Content::Allocate(memory) => {
            ("MEM_ALLOC", format!("{} bytes at {:#x}", memory.allocation.size, memory.address()))
        }
        Content::Free(memory) => ("MEM_FREE", format!("{:#x}", memory.address())),
        Content::Words(operations, _) => ("BATCH_MEM_OP", format!("{} operations", operations.len())),
    };
    (title.to_owned(), details)
}
