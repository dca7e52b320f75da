<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>app.preread.Preread</id>
  <metadata_license>CC0-1.0</metadata_license>
  <name>Preread</name>
  <summary>Ask your own documents, on your own machine</summary>
  <description>
    <p>
      A local language model reads your documents once. From then on Preread answers questions about them at once,
      with the page to prove it. Your documents never leave your computer.
    </p>
  </description>
  <launchable type="desktop-id">preread.desktop</launchable>
  <provides>
    <binary>preread</binary>
    <mediatype>application/pdf</mediatype>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
