"""The lab's agents, their jobs, and the reruns and bisections that the site plans for them."""
