# Root must not grow over the space that the OSD needs.
growpart:
  mode: "off"
