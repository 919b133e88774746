# Add your destinations and templates. This folder is /etc/z29c in the containers.
store: { type: postgres, url: "${DATABASE_URL}" }
access:
  - { token: "${Z29C_TOKEN}", subject: acme, name: billing, roles: [sender, reviewer] }
destinations:
  archive: { type: folder, path: "${ARCHIVE}" }
